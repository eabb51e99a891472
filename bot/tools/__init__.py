"""What the model can call. A new tool is a file here and a line in `TOOLS`."""

from bot.tools.calculator import CALCULATOR
from bot.tools.search_memory import SEARCH_MEMORY
from bot.tools.today import GET_TODAY_DATE

TOOLS = (GET_TODAY_DATE, CALCULATOR, SEARCH_MEMORY)
