"""Filling in the page."""

import html

from pairsmith.evaluation.report import Report


def render(report: Report) -> str:
    return f"<!doctype html><meta charset=utf-8><h1>{html.escape(report.verdict.headline)}</h1>"
