"""What is known of a shot and its objects. Data only."""
