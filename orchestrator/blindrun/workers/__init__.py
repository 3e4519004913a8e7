"""Spreading runs over machines. Only `broker` needs Celery, and only when it is used."""
