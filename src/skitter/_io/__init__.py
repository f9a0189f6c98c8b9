"""Users' inputs and outputs."""
