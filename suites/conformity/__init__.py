"""Compares the requests that tools send with what PyPI's `openapi-core` expects."""
