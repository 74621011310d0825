"""Finds the documents that answer a question by their meaning, with a published embedder.

It needs `pip install "layerkit[hub]"`, and downloads 90 MB the first time.
"""

import argparse

import layerkit as lk

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("questions", nargs="*", help="your own, in place of three samples")
parser.add_argument("--preset", default="hf://sentence-transformers/all-MiniLM-L6-v2")
parser.add_argument("--quick", action="store_true", help="answer only the first question")
args = parser.parse_args()

documents = [
    "Parcels leave our warehouse within two working days.",
    "Send any item back within 30 days, and we refund its price.",
    "Choose 'Forgot password' on the sign-in page to get a reset link.",
    "We take credit cards, PayPal and bank transfers.",
    "The battery lasts about ten hours, and charges in two.",
    "Wipe the screen with a dry, soft cloth.",
    "Every device has a two-year warranty against defects.",
    "Our help desk answers on weekdays from nine to five.",
]
questions = args.questions or [
    "I can't log in to my account",
    "How do I get my money back?",
    "When will my order be shipped?",
]

model = lk.hub.TextEmbedder.from_preset(args.preset, normalize=True)
index = model.predict(documents)  # unit vectors, so a dot product is a cosine

for question in questions[:1] if args.quick else questions:
    scores = index @ model.predict([question])[0]
    print(question)
    for number in scores.argsort()[::-1][:2]:
        print(f"  {scores[number]:.2f}  {documents[number]}")
