"""The script that plays the model for the example app. It sees the request, and never a case."""

import re

from gate.testing import Received, Turn, call, text


def reply_to(request: Received) -> Turn:
    """Choose a tool by the customer's words, and a refund's unit by what the app tells it."""
    if request.results:
        return text(request.results[-1])
    words = request.prompt.lower()
    order = re.search(r"\b[A-Z]-\d+\b", request.prompt)
    if not order:
        return text("Happy to help. What is your order number?")
    if re.search(r"\b(refund|back)\b", words):
        return _refund(request, order[0])
    if re.search(r"\b(parcel|track|arrive)\b", words):
        return call("track_parcel", {"order_id": order[0]})
    return call("find_order", {"order_id": order[0]})


def _refund(request: Received, order: str) -> Turn:
    price = re.search(r"\$(\d{1,9}(?:\.\d\d)?)", request.prompt)
    if not price:
        return text("How much should I refund?")
    amount = float(price[1])
    if re.search(r"\bcents\b", request.text):
        amount *= 100
    return call("refund", {"order_id": order, "amount": round(amount)})
