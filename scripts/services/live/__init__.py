"""Has chkscan delete under running Flink jobs. scripts/live starts it; history.py says what a case does."""
