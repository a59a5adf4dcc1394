"""Find the topics: the graph, the fine clusters and their tree."""
