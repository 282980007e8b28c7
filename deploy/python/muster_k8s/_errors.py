class MusterError(Exception):
    """A cluster was asked for wrongly, did not start, or stopped by itself. The message has the cause."""
