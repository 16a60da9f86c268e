"""What deploy.sh runs and installs on a Pi."""
