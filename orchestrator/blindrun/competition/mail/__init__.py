"""Mail: what is said, the outbox that holds it, and handing it to a mail server."""
