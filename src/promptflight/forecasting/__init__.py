"""What a conversation will cost under each strategy. Not named `forecast`, which is the function's public name."""

from promptflight.forecasting.entry import forecast
from promptflight.forecasting.result import Forecast, StrategyForecast, TurnForecast

__all__ = ["Forecast", "StrategyForecast", "TurnForecast", "forecast"]
