"""Records, URLs, reasons and errors: what every other folder speaks in."""
