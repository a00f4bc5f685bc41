"""What may go to production, and the record of what did."""
