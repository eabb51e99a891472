"""The invented history that `lorebot demo` opens."""

from memory_store.records import NewMessage, Person

CHANNEL = "kestrel"

INTRODUCTION = """\
This is three weeks of an invented team's channel, in a database that is thrown away when you leave. Try:

- Who owns billing?
- When is the launch?
- Why did we choose Postgres?
- `/memory show`, then `/memory reset`, and ask again"""

_TALK = (  # days ago, who, what
    (21, "Noor", "Kick-off: Kestrel is our field app for surveyors. The launch is set for 3 March."),
    (21, "Teo", "I'll build the sync engine. It has to work with no signal for a week."),
    (21, "Jules", "I own billing, so send invoice questions to me."),
    (20, "Noor", "Postgres or Mongo for the server?"),
    (20, "Teo", "We chose Postgres, because PostGIS gives us map queries for free."),
    (20, "Jules", "Good, I know it better anyway."),
    (17, "Max", "Hello all. I do the firmware for the GPS receiver, and I pair with Teo on Tuesdays."),
    (17, "Noor", "Welcome, Max!"),
    (15, "Teo", "The staging server is called osprey. It is wiped every Sunday night."),
    (14, "Jules", "The price is settled: 12 euros a seat each month, with a 30-day trial."),
    (14, "Max", "Lunch at the noodle place?"),
    (14, "Teo", "Always."),
    (10, "Noor", "Bad news from the app store review: the launch moves to 17 March."),
    (10, "Jules", "I'll tell the pilot customers."),
    (7, "Max", "The battery drain came from polling the receiver every second. I fixed it yesterday."),
    (6, "Teo", "Offline search is in. 40,000 survey points take 80 ms on the oldest tablet."),
    (3, "Jules", "Handover: Max owns billing from now on, since I am moving to support."),
    (3, "Max", "Confirmed. Be gentle."),
    (1, "Noor", "Still open: whether we translate the app into German before the spring trade fair."),
)


def history(now: float) -> list[NewMessage]:
    return [
        NewMessage(f"demo-{n}", Person(name.lower(), name), text, now - days * 86_400 + n * 60)
        for n, (days, name, text) in enumerate(_TALK)
    ]
