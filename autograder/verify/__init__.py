"""`gradework verify`."""
