"""Streamlit's own colours and type. They match web/shared/tokens.css."""

from __future__ import annotations

_LIGHT = {
    "primaryColor": "#4055d1",
    "backgroundColor": "#f6f7f9",
    "secondaryBackgroundColor": "#ffffff",
    "textColor": "#1b2230",
    "borderColor": "#dfe3e9",
    "linkColor": "#4055d1",
    "codeBackgroundColor": "#eef0f4",
    "codeTextColor": "#1b2230",
}
_DARK = {
    "primaryColor": "#6f82f0",
    "backgroundColor": "#0f1218",
    "secondaryBackgroundColor": "#171b24",
    "textColor": "#e4e8ef",
    "borderColor": "#2b313d",
    "linkColor": "#9dabff",
    "codeBackgroundColor": "#1e232e",
    "codeTextColor": "#e4e8ef",
}

THEME_OPTIONS: dict[str, object] = {
    "theme.baseFontSize": 15,
    "theme.baseRadius": "6px",
    "theme.codeFontSize": "13px",
    "theme.linkUnderline": False,
    "theme.paddingTop": "16px",
    "theme.paddingBottom": "16px",
    "theme.showWidgetBorder": True,
    **{f"theme.light.{name}": colour for name, colour in _LIGHT.items()},
    **{f"theme.dark.{name}": colour for name, colour in _DARK.items()},
}
