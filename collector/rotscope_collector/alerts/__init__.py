"""Tell other systems what live runs show: a webhook, and OTLP events."""
