"""The public functions and their results. Each reads its input and joins the layers below."""
