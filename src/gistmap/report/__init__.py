"""report.html: one page that works offline and makes no request."""

from gistmap.report.findings import Findings
from gistmap.report.page import Report
