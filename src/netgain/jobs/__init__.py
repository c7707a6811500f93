"""What users call: each job reads its input, joins the layers below, and returns a result."""
