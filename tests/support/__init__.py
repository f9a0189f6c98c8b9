"""Servers and checks that the tests share."""
