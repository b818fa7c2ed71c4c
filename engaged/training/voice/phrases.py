"""What the synthetic voices say. Text between slashes is phonemes; the rest is English."""

CONTINUERS = (
    "/əmhˈʌm/|/ʌhˈʌ/|/ˌʌhˈʌː/|/ɑhˈɑː/|/jˈɛə/|/jˈɛə/|/jˈæ/|/jˈɛə jˈɛə/|okay|"
    "/jˈɛə jˈɛə jˈɛə/|yep|yup|yes|okay|/kˈeɪ/|right|alright|sure|oh|/ˈɑː/|wow|I see|oh yeah|"
    "oh okay|oh right|oh really|yeah okay|right right"
).split("|")

AIZUCHI = (
    "/ɯɴ/|/ɯɴ ɯɴ/|/ɯːɴ/|/hai/|/hai hai/|/eː/|/heː/|/heːː/|/ɸɯːɴ/|/aː/|/oː/|/soː desɨ ne/|"
    "/soː desɨ ka/|/soː soː/|/naɾɯhodo/"
).split("|")

FILLERS = "/ˈʌm/|/ˈʌːm/|/ˈɜːm/|/ˈʌː/|/ˈɜː/|/eːto/|/anoː/".split("|")

# As short as a backchannel, but the speaker wants something.
SHORT_SPEECH = (
    "stop|wait|no|no no|hold on|hang on|sorry|excuse me|pardon|what|why|how|when|where|who|but|"
    "hello|goodbye|help|again|louder|next|skip it|go back|not that|one second|actually|listen|"
    "thank you|how much|which one|I can't|that's wrong|too fast|over there|come here|cancel|"
    "yellow|home|money|mine|year|open|coffee|later|today|maybe not|I want to|can you|let me"
).split("|")

GREETINGS = "hi|hey|hiya|yo|howdy|hey there|bye|see ya|bye bye|done|thanks|nope|nah".split("|")

JAPANESE_SPEECH = (
    "/ʨotto matte/|/sɨmimaseɴ/|/ʨiɡaimasɨ/|/iːe/|/doko desɨ ka/|/moː iʨido/|/koɴɲiʨiβa/|/jamete/|"
    "/naɴ desɨ ka/|/ikɯɾa/|/aɕita/|/ɯmi/|/hana/|/ame/|/eki/|/oɴɡakɯ/|/sɨɕi/|/hako/|/neko/|/ie/|"
    "/soɾe βa ʨiɡaɯ to omoimasɨ/|/toiɾe βa doko desɨ ka/|/kʲoː βa iː teŋkʲi desɨ/"
).split("|")

# Short words are made up from these, so that no list of real ones is learnt by heart.
SYLLABLES = [c + v for c in ("", "", *"kstnhmjɾɡzdbɕʨ") for v in "aiɯeo"] + ["βa", "ɴ"]

# Several open like a backchannel and go on, which makes them speech.
INTERRUPTIONS = (
    "yeah but that is not what I asked|okay so where do I go now|right but how much does it cost|"
    "oh I forgot to ask you something|yes and I also need a ticket|can you say that again|"
    "I have a question about the other one|wait I did not get that|where is the nearest exit|"
    "sorry I have to leave soon|no I meant the one on the left|what time do you close|"
    "hold on let me write that down|I was here last year with my sister|could you slow down"
).split("|")

# A robot says "yeah" and "ha ha" too, and must not be credited with them.
ROBOT_LINES = (
    "Welcome to the museum. Let me show you the oldest thing we own.|"
    "Yeah, okay. That is a good question, and the answer surprised me too.|"
    "This clock was built three hundred years ago, and it has only stopped twice.|"
    "Ha ha! Right. Nobody expected the bridge to last that long.|"
    "Okay. Take the lift to the second floor, then turn left at the library.|"
    "Oh, I see. Many visitors feel the same way about the blue room.|"
    "The fish in this tank can change colour in less than a second.|"
    "Hmm, yes. Tomorrow should be warmer, with some rain in the evening.|"
    "Wow, you came a long way. Would you like to hear how the telescope works?|"
    "Each wheel is cut by hand, which takes about a week of careful work.|"
    "Sure. Your appointment is on Thursday at half past nine, in room twelve.|"
    "Ha ha ha. Yeah. I practised that joke all morning."
).split("|")
