"""Tables and saved policies, in and out."""
