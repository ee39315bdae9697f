import json

from examples.intake import Document, Intake
from goalward import Platform
from tests.conftest import REPOSITORY


async def test_only_the_doubtful_invoices_go_to_a_person():
    listed = json.loads((REPOSITORY / "examples/data/invoices.json").read_text())
    async with Platform() as platform:
        run = await platform.run(Intake, [Document(**each) for each in listed])
        asked = await platform.questions(approver="accounts")
        press, van = sorted(asked, key=lambda question: question.message)
        assert press.message == "Is b.pdf really for 9000 euros?"
        await platform.answer(press.id, True)
        run = await platform.decline(van.id)
    assert run.result == "3 invoices come to 9115 euros. d.pdf is failed. e.pdf is declined."
