"""What the model can call. A new tool is a file here and a line in `TOOLS`."""

from bot.tools.calculator import CALCULATOR
from bot.tools.get_column_values import GET_COLUMN_VALUES
from bot.tools.get_columns_descriptions import GET_COLUMNS_DESCRIPTIONS
from bot.tools.schedule import SCHEDULE_TOOLS
from bot.tools.search_documents import SEARCH_DOCUMENTS
from bot.tools.search_memory import SEARCH_MEMORY
from bot.tools.sql_db_query import SQL_DB_QUERY
from bot.tools.sql_db_schema import SQL_DB_SCHEMA
from bot.tools.today import GET_TODAY_DATE
from bot.tools.tool import AnyTool
from bot.tools.web import WEB_TOOLS

TOOLS: tuple[AnyTool, ...] = (
    *(GET_TODAY_DATE, CALCULATOR, SEARCH_MEMORY, SEARCH_DOCUMENTS),
    *(SQL_DB_SCHEMA, SQL_DB_QUERY, GET_COLUMN_VALUES, GET_COLUMNS_DESCRIPTIONS),
    *WEB_TOOLS,
    *SCHEDULE_TOOLS,
)
