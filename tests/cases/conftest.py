from auditing.conftest import cli  # noqa: F401
