"""What front ends need to turn a log or a chat into a question."""

from rag.conversation import may_follow_up, new_words
from rag.parse import Salience, parse
from rag.parse.condensing import Condenser, Extract
