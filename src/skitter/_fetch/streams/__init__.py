"""Connections that stay open. They are read only when asked, so a slow reader slows the socket."""
