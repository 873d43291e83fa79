from datetime import datetime
from zoneinfo import ZoneInfo

SHOP_ZONE = ZoneInfo("Europe/Dublin")


def shop_time() -> str:
    return datetime.now(SHOP_ZONE).strftime("%A %H:%M")
