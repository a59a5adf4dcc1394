"""The stages of each job, from rows to findings, and the writing of those as a folder."""
