"""Publishing a results folder to InfluxDB."""
