"""Files in, a `Dataset` out; and tables on their way out."""
