"""Generates text with a decoder, from a folder as ONNX Runtime GenAI or Optimum writes it."""

from graphsink.text._model import Chat, TextModel, load
from graphsink.text._reply import Reply
from graphsink.text._sampling import Sampling

__all__ = ["Chat", "Reply", "Sampling", "TextModel", "load"]
