"""Reports, made from a result alone."""
