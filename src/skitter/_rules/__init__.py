"""Records and decisions. Nothing here does I/O; time and randomness are arguments."""
