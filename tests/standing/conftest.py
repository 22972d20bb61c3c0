from jobs.conftest import studio  # noqa: F401
