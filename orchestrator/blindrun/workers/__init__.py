"""Working through the queue, here or on other machines. Only `broker` needs Celery."""
