"""What users hand over: seed lists, seed queues, config, cookie and proxy files."""
