"""The command. It uses the Python API and nothing below it but the rules."""
