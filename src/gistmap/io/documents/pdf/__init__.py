"""Read a PDF: glyphs become lines, and lines become paragraphs in reading order."""
