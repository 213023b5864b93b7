"""Adapters for the optical-flow and registration methods of other libraries."""
