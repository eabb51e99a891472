"""Running the calls that a question's asker has approved. The question is then answered again, with their results."""

import asyncio
from collections import Counter
from collections.abc import Mapping

from bot.answer.attempt import Attempt
from bot.context.markup import as_data, section
from bot.errors import ToolError
from bot.llm.part import NOTHING, Part, joined, unsourced
from bot.text.markdown import plain
from bot.tools.own.tool import NO_RESULT, OwnTool
from bot.tools.tool import private_origins
from bot.translation import tr, tr_later
from memory_store.answers.offers import ApprovedCall, NewCall
from memory_store.records import ReadAccess
from memory_store.secrets.setting import masks_secrets

MADE = "The asker approved these calls for the question below, and they were made. Go on from their results."
# These are stored and sent to the model in English, and translated for the asker.
CUT_SHORT = tr_later("The call was cut short, so it may or may not have had its effect. It is not repeated.")
UNAVAILABLE = tr_later("An approved call was not made, since its tool is no longer available here.")
RAN_BEFORE = tr_later("{tool} has already run for this question, and is not run again. Its result is no longer kept.")


async def run_approved(attempt: Attempt, access: ReadAccess) -> dict[NewCall, Part]:
    """Make the approved calls that have not been started, and return the results of all.

    A call whose offer has since lapsed or been erased is known by its tool alone.
    """
    tools = {tool.name: tool for tool in attempt.services.tools if isinstance(tool, OwnTool)}
    made: dict[NewCall, Part] = {}
    unknown = Counter(attempt.question.ran)
    for each in await attempt.services.store.offers.start_calls(attempt.question.id) if tools else ():
        attempt.may_be_approved = True
        tool, may_read = tools.get(each.call.tool), each.evidence.channels <= access.by_id.keys()
        if not (tool and may_read and (not each.is_due or _may_run(tool, each, access))):
            if each.is_due:
                attempt.receipts.append(tr(UNAVAILABLE))
                await attempt.services.store.offers.end_call(each.offer_id, UNAVAILABLE)
            continue
        result = Part("", each.evidence)
        attempt.record.passed_on(result)
        attempt.receipts += each.receipts
        if each.result != UNAVAILABLE:
            unknown[tool.name] -= not each.is_due
            attempt.receipts.append(tool.receipt(each.call))
        text = await _run(attempt, tool, each) if each.is_due else each.result
        attempt.results.append(f"{plain(tool.name)}: {plain(_for_the_asker(text or CUT_SHORT), 1000)}")
        if text is None:
            attempt.receipts.append(attempt.results[-1])
        called = f"{each.call.tool} {each.call.arguments}\n{text or CUT_SHORT}"
        made[each.call] = section("result", [result.saying(as_data(called))])
    for name in +unknown:
        attempt.receipts.append(tr(RAN_BEFORE, tool=plain(name)))
        made[NewCall(name)] = unsourced(RAN_BEFORE.format(tool=name))
    return made


def for_the_prompt(made: Mapping[NewCall, Part], room: int) -> Part:
    return joined([unsourced(MADE), *(each.clipped(room // len(made)) for each in made.values())]) if made else NOTHING


def _for_the_asker(result: str) -> str:
    """Translate a stored result if it is one of ours. A tool's own words stay as they are."""
    return tr(result) if result in (CUT_SHORT, UNAVAILABLE, NO_RESULT) else result


def _may_run(tool: OwnTool, approved: ApprovedCall, access: ReadAccess) -> bool:
    return tool.is_available(access, private_origins(approved.evidence, access))


async def _run(attempt: Attempt, tool: OwnTool, approved: ApprovedCall) -> str:
    attempt.reply.work_on(tool.activity)
    await attempt.services.store.offers.note_run(attempt.question.id, tool.name)
    try:
        running = tool.run(approved.call, masks=masks_secrets(attempt.question.channel))
        result = await asyncio.wait_for(running, tool.seconds) or NO_RESULT
    except ToolError as error:
        result = str(error)
    except TimeoutError:
        result = CUT_SHORT
    await attempt.services.store.offers.end_call(approved.offer_id, result)
    return result
