"""Fine-tunes a published model to tell praise from complaint, training under 1% of its weights.

It needs `pip install "layerkit[hub]"`, and downloads 90 MB the first time.
"""

import argparse

import layerkit as lk

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--preset", default="hf://sentence-transformers/all-MiniLM-L6-v2")
parser.add_argument("--quick", action="store_true", help="train only briefly")
args = parser.parse_args()

classes = {
    "negative": ["bad", "dull", "awful", "a waste of money", "disappointing", "poorly made"],
    "positive": ["good", "delightful", "superb", "worth every penny", "a joy", "well made"],
}
forms = ["The film was {}.", "This book is {}.", "I found the meal {}.", "Honestly, it is {}."]
texts = [form.format(word) for words in classes.values() for word in words for form in forms]
labels = [label for label, words in enumerate(classes.values()) for _ in words for _ in forms]

lk.utils.set_random_seed(0)
model = lk.hub.TextClassifier.from_preset(args.preset, num_classes=2, class_names=[*classes])
model.backbone.enable_lora(rank=4)
trained = sum(weight.size for weight in model.trainable_weights)
print(f"Training {trained:,} of {model.count_params():,} weights")

model.compile(lk.optimizers.Adam(3e-3))  # the loss and the accuracy are the task's own
losses = model.fit(texts, labels, batch_size=8, epochs=5 if args.quick else 10).history["loss"]
model.save("reviews.keras", include_optimizer=False)

served = lk.models.load_model("reviews.keras")  # the file has the tokenizer too
new = ["What a wonderful hotel!", "The battery died after a day.", "I would not buy it again."]
for text, logits in zip(new, served.predict(new)):
    print(f"{served.class_names[logits.argmax()]:9} {text}")
