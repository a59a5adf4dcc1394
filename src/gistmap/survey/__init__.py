"""What the topics say about the people who wrote: shares, ratings and tone."""
