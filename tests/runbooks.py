"""Records of a team's runbooks and tickets, as the readers make them."""

from index.provenance import Kind, Provenance
from tests.support import record

CLIENTS = "error: sorry, too many clients already"
OFFSET = "OffsetOutOfRangeError: offset 99120 is out of range for partition orders-3"
CERTIFICATE = "gateway: upstream certificate for orders.internal has expired"
ACQUIRER = "PAY-4021 acquirer timeout for merchant 8812"
SETTLEMENT = "PAY-5003 settlement file missing for 2026-11-02"
WEBHOOK = "WebhookError: signature window elapsed for tenant acme"
NO_RESTART = "Never restart the primary. A restart triggers failover."
NO_RETRY = "Never retry a payment by hand: it double-charges the customer."
NO_RESET = "Never reset offsets in production: it skips paid orders."
POSTGRES = {
    "id": "postgres",
    "errorMessage": CLIENTS,
    "title": "Postgres: connection exhaustion",
    "documentation": "`PgConnectionsHigh` fires when the export holds connections.",
    "warnings": [NO_RESTART],
    "whatNotToDo": ["Raise `max_connections`.", "```sh\npg_ctl restart\n```"],
    "solutions": ["Stop the export:\n```sh\nexportctl stop\n```", "Restart pgbouncer."],
    "verification": ["The count falls below 80."],
    "rollback": ["`exportctl start`"],
    "escalation": ["After 15 minutes, page dba-primary."],
    "failedAttempts": ["Flushing the cache.\n```\ncachectl flush\n```"],
    "struckOut": ["Drop the sessions table.\n```\ndrop table sessions\n```"],
    "notes": [
        {"heading": "Background", "text": "It skips pgbouncer.\nIt's nightly.\n```\nkill 1\n```"}
    ],
    "omitted": ["shared/login.md"],
    "status": "current",
    "date": "2026-09-01",
}
KAFKA = {
    "id": "kafka",
    "errorMessage": OFFSET,
    "title": "Orders consumer is stuck",
    "errorCode": "ConsumerLagHigh",
    "solutions": [
        "Pause the consumer.",
        "Staging:\n\nReset offsets: `kafkactl reset`",
        "Production:\n\nReplay from the archive: `make replay`",
        "Production:\n\nTell #streaming.",
    ],
    "alternatives": [
        {"title": "Staging", "steps": [2]},
        {"title": "Production", "steps": [3, 4], "warnings": [NO_RESET]},
    ],
    "notes": [{"text": "It takes an hour.", "step": 3}],
}
OLD = {
    "id": "old",
    "errorMessage": CERTIFICATE,
    "title": "Gateway certificate expired",
    "status": "deprecated",
    "date": "2026-03-01",
    "warnings": ["These steps will break renewal."],
    "solutions": ["Copy the certificate."],
}
PAYMENTS = [
    {"id": id_, "errorMessage": message, "solutions": [step]}
    | {"pageTitle": "Payments errors", "warnings": [NO_RETRY, *own]}
    for id_, message, step, *own in [
        ("acquirer", ACQUIRER, "Switch to the backup acquirer."),
        ("settlement", SETTLEMENT, "Call the bank.", "Do not regenerate the file."),
    ]
]
TICKET = {
    "id": "ticket",
    "errorMessage": WEBHOOK,
    "title": "Webhook retries",
    "url": "https://jira.example.com/browse/OPS-103",
    "ticket": "OPS-103",
    "status": "Closed",
    "resolution": "Won't Do",
    "date": "2026-11-04",
    "notes": [{"text": "Maybe disable signature checks?"}],
}


def add_runbooks(library, *rows):
    rows = rows or (POSTGRES, KAFKA, OLD, *PAYMENTS, TICKET)
    records = [record(row["errorMessage"], "team/runbooks", **row) for row in rows]
    library.writer.add(records, Provenance(Kind.DOCUMENT))
    return library
