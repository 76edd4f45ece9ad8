"""The shares of a record's room, and the weights that rank what goes into it.

Sizes are in tokens unless their names say otherwise. A limit or a detail of one heuristic stands
in its own file, and how far a compaction goes in `compaction/goal.py`.
"""

# Steps that stay in the context, as shares of what the system message, pins and todos leave.
LAST_STEP = 0.3  # It stays whole up to this share,
LAST_STEP_NOTED = 0.1  # or up to this one if a model has pointed at what it needs of it,
LAST_STEP_CUT = 0.05  # and is otherwise cut to this one: the record quotes the best of the rest.
RECENT_STEPS = 0.06
RECENT_TALK = 0.25  # Steps without tools, and those that the notes do not cover.
LAST_ANSWER = 0.45  # The next prompt most likely refers to it.

# The record as a whole.
USEFUL = 150  # A smaller record is worth going over the budget for,
USEFUL_SHARE = 0.2  # and so is one with less than this share of it.
TERSE_TOKENS = 600  # A smaller record does without headings,
HEADINGS_TOKENS = 90  # which take about this much.
STUB = 32  # What an unanswered message takes at the least.

# The model's notes. Merging chapters costs more answers than anything else, so they get most.
CHAPTERS_SHARE = 0.72  # Of the usual budget, for all chapters together,
CHAPTER_COUNT = 6  # which holds this many before the first merge.
LARGEST_CHAPTER = 2_500  # A longer one would take too long to write.
SMALLEST_CHAPTER = 80  # A shorter one says too little, so a small record holds fewer.
OVERRUN = 1.1  # Models miss a length by a little, and that must not cost a merge by code.
LONGEST_CHAPTER = 2.0  # Times what was asked for. The rest is cut.
STANDING_SHARE = 0.3  # Of a chapter's length.
POINTED_SHARE = 0.75  # Of what the other notes leave, for the lines that the model points at.
TOKENS_PER_WORD = 1.9  # In a log that is dense with names and numbers.
TOKENS_PER_LINE = 11
UNREAD_SHARE = 0.5  # Of the usual budget, for prompts that the next notes must still look through.

# The most that each part takes of the room that is left at its turn.
RULES_SHARE = 0.7
RULES_IN_BUDGET = 0.2  # Rules beyond this share of the budget come on top of it, if room allows.
LASTING_SHARE = 0.5  # Words that look like rules or facts to code,
LASTING_NOTED = 0.25  # when a chapter needs room too,
LASTING_JUDGED = 0.05  # and when a model has named the rules.
AFTER_RULES_SHARE = 0.2  # Short prompts that may have revoked a rule while no model looked.
NARRATIVE_SHARE = 0.9  # Chapters and the standing.
APPROVED_SHARE = 0.3  # What a short yes followed,
APPROVED_JUDGED = 0.1  # and after the chapters, when a model has named what was approved.
PROMPTS_SHARE = 0.35
ANSWERS_SHARE = 0.05
LISTING_SHARE = 0.15  # The names of files and commands, in a record without evidence.
OPENING_CHARS = 80  # What stands for a chapter or an approved text that does not fit.

# Unanswered messages.
FOR_THE_PAST = 0.1  # Pending messages that would leave it less are cut,
FOR_THE_PAST_IF_CUT = 0.3  # and then leave it this much.

# Sharing a record's room.
RULES_BESIDE_TASK = 0.25  # The more a task takes, the more the rules need guarding.
LEAST_FOR_RULES = 0.125
SPARE_FOR_PROMPTS = 0.8  # Of what the evidence does not want.
MOST_FOR_STANDING = 0.5  # Of the room that it shares with the chapters.
LARGEST_CUT = 0.25  # Of the room, in one try at fitting.

# The dialogue. A sentence's worth starts at 1, and from LASTS on it is taken for a rule or a fact.
LASTS = 3.0
AS_RULE, AS_ORDER, AS_NORM = 5.0, 2.5, 1.2
AS_CORRECTION = 6.0  # Above a rule, since it may revoke one that it shares no word with.
AS_OWN, AS_MATTER = 1.1, 2.2  # "My …", and such things as a budget or an allergy.
IN_PASSING = 0.6
AS_QUESTION = 0.4
SENIORITY = 0.2  # People set the scene early, and chat later.
RECENCY = 6.0  # What being the newest prompt adds, among those that do not last.
TERSE_CHARS = 100  # A longer sentence is worth less.
FOLLOWERS = 2  # So many short messages after a rule stay with it,
FOLLOWER_REACH = 8  # if they are among so many of the next prompts.
SHORT_CHARS = 160
WHOLE_CHARS = 400  # A message or a paragraph up to this length is never cut.
PASTE_CHARS = 2_000  # A longer message is shortened unless it is the task at hand.
BEST_OF_PASTE = 24  # A document may be full of "must" and "never": only so many count in full.
MOST_APPROVED = 6

# The heat of a line, by where it stood. What the model wrote, it is likeliest to need again.
WRITTEN = 3.0
READ = 1.0
CARRIED = 0.8  # In an earlier record, for which it was chosen once already.
LISTED = 2.0  # A bare name in one: it has no lines left to speak for it.
PRINTED = 0.13
HALF_LIFE = 16  # Steps, after which heat has fallen to half. It then falls ever more slowly.
STRIDE = 4  # Steps between two calls that an earlier record names, roughly.
CROWD, CROWD_POWER = 60, 0.3  # The longer a text, the less each line of it matters.
STANDING_ATTENTION = 2.0  # The model has just said what comes next.

# What it is worth to name a source at all. A line just read is worth about 1.
FILE_WORTH = 60.0
CHANGED_FILE = 3.0  # Times that.
CALL_WORTH = 18.0
CARRIED_CALL = 0.5  # Or old calls would pile up, compaction after compaction.
MATERIAL_WORTH = 150.0  # However old: the user chose to bring it.
VERDICT_WORTH = 30.0
RUNNING_JOB = 10.0  # Times that, for the line that names a command left in the background.
VERDICT_FADING = 3  # How a call ended soon stops mattering, since later work changes it.

# The relevance of a line: its words, and its neighbours', are those that the conversation uses.
PLAIN_WORD = 0.1  # An ordinary word ties a line to the conversation far less than a name does.
RARITY = 0.4
TYPED = 1.5
OWN_WORDS = 2.0
NEAR_WORDS, NEAR_LINES = 5.0, 5
SHARED_HEAT = 0.7  # A line that stands in several sources.
HEAT_POWER = 0.8
FOCUS = 6.0
SLIGHT_CHARS, SLIGHT = 20, 0.04  # A shorter line of code says little alone.

# Bare names.
NAME_WORTH = 2.0
NAME_POWER = 0.6  # Below 1, so that many lukewarm names beat a few more lines.
NAMES_BESIDE_POINTERS = 0.02  # So many for each token of room.
SPOKEN_NAME = 6.0

# A longer history, such as an import, is thinned out first. The largest window's worth is not.
MOST_REPLAYED_CHARS = 6_000_000
REPLAYED_CHARS_PER_TOKEN = 16  # Of the budget, if that is more.
