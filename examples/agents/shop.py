"""What the two agents share: one tool, and a mock model that heeds a warning in its prompt."""

import re
from typing import Any

ROLE = "You serve a shop's customers."
REQUESTS = {
    "monday": "Please refund order A-1042, it came damaged.",
    "tuesday": "Please refund order B-7731, it is damaged.",
}
ERROR = "Error: a refund needs a reason"


def refund(order_id: str, reason: str = "") -> str:
    """Refunds an order."""
    print(f"refund({order_id!r}, {reason!r})")
    return '{"status": "refunded"}' if reason else ERROR


def mock_arguments(texts: list[str]) -> dict[str, Any] | None:
    """What the model calls `refund` with after these messages, unless it is done."""
    if texts[-1].startswith("{"):
        return None
    [order] = re.findall(r"\w-\d+", texts[1])
    return {"order_id": order} | ({"reason": "damaged"} if any(ERROR in text for text in texts) else {})
