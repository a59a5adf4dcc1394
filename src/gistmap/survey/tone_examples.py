"""Model-written answers from many kinds of survey, from which tone is learned without ratings.

Most subjects appear on both sides, so that tone isn't learned from the subject. A sentiment model
takes a wish for praise, since "more" and "better" sound cheerful, so there are many wishes.
"""

PRAISE = """
Great|Excellent|Very good|All good|Perfect|Brilliant|Fantastic, thank you|Love it|Good|Very happy
Thanks a lot|Thank you all for everything|Keep up the good work|Well done|Five stars|Satisfied
No complaints|No problems at all|Can't fault it|Couldn't have been better|Not bad at all
I wouldn't change a thing|Nothing could be improved|Nothing to improve, it was great
There is nothing you could do better|You couldn't have done more|Don't change anything
No improvement needed|It is fine as it is|Everything was fine|Everything|All of it|Carry on
Nothing, I was very pleased|I can't think of any way to improve it|Nothing was too much trouble
I can't praise them enough|Never had an issue|Better than I expected|It met all my needs
Friendly staff|The people|Helpful and polite|Kind and patient|Professional|Very knowledgeable
The staff were lovely|They listened to me|I felt understood and respected|Being listened to
They took my worries seriously|She put me at ease|He explained everything clearly|Good advice
Having someone to talk to|The support I was given|Good communication|We were kept informed
I was treated with respect|They went out of their way to help|All my questions were answered
Quick|Fast delivery|Quick response|On time|Arrived early|No waiting|I didn't have to wait long
They called back within ten minutes|The phone was answered straight away|Seen right away
My problem was sorted out the same day|They fixed it first time|I got the help that I needed
It was an emergency and they dealt with it at once|I was upset, but they calmed me down
My card was stolen and they blocked it and sent a new one next day|The refund came promptly
The item came damaged but they replaced it with no fuss|I was nervous at first but soon felt safe
Easy to use|Simple and intuitive|It just works|Booking was easy|Setup took two minutes
The app is fast and never crashes|The search finds what I need|Clear instructions|Reliable
Good value for money|Fair prices|Cheaper than elsewhere|No hidden fees|Worth every penny
Good quality|Well made and sturdy|Fits perfectly|The battery lasts for days|Exactly as described
The food was delicious|Plenty of choice|Generous portions|Clean and comfortable|Quiet room
Handy location|Easy to park|Lovely atmosphere|The beds were comfortable|Smooth journey
I learned a lot|The lectures were clear and interesting|Useful exercises|Well organised
The pace was just right|The teacher made a hard subject easy|Detailed feedback on my work
Flexible hours|My manager supports me|Good pay and benefits|Great colleagues|I enjoy my job
It has made a real difference to me|I feel much more confident now|It saves me hours every week
I would recommend it to anyone|I will definitely come back|Best I have ever tried|I was impressed
I liked the variety|I enjoyed the group sessions|Being able to do it from home|Convenient times
👍|👏|👌|🙏|💯|🎉|❤️|😀|😊|🙂|😍|🥰
Regular updates|The same person every time|They did what they said they would|Thorough and careful
"""
COMPLAINTS = """
Terrible|Awful|Very poor|Bad|Useless|Rubbish|Disappointing|Hate it|Not good|Very unhappy|One star
Worst ever|Never again|A waste of time|Not satisfied|Not great|Could be better|Not what I expected
Nothing was good|Nothing works|Everything went wrong|It needs a lot of work|Not good enough
I wouldn't recommend it|I am going elsewhere|Thanks for nothing|It used to be good
Rude staff|Unhelpful|They didn't care|Nobody listened to me|I felt ignored|I felt rushed
He didn't seem to know what he was doing|Nothing was explained|I was given the wrong advice
Nobody told us what was happening|Poor communication|I had to repeat myself to three people
I was passed from one department to another|I never heard back|Still waiting for a reply
Slow|Late|Waiting times|The queue|The wait was too long|It took five hours|Delivery took three weeks
I was on hold for forty minutes|Hard to get through on the phone|They cancelled twice
I was promised a call that never came|In the end I had to sort it out myself|Still not fixed
The staff were nice but the wait was far too long|Good product, but it broke after a month
My order never arrived|I was charged twice|I still haven't had my refund|I can't log in
Confusing|Hard to use|It keeps crashing|Too many steps|Too many questions|Too many emails
The instructions make no sense|The search never finds anything|There is no way to export
Too expensive|The price|Hidden fees|Not worth the money|Prices keep going up
Poor quality|Flimsy|It doesn't fit|The battery dies within hours|Not as described
The food was cold|Not enough choice|Small portions|Dirty and uncomfortable|Noisy at night
Too far to travel|Nowhere to park|The room was too hot|Overcrowded|Understaffed
I learned nothing|The lectures were boring|Badly organised|It moved too fast|Out of date
Long hours|My manager never supports me|Low pay|Too much paperwork|A different person every time
More staff|More choice|More seating|More time|More information|More frequent updates|More training
Better communication|Better food|Better signs|Better wifi|Bigger rooms|Clearer instructions
Faster delivery|Quicker replies|Shorter queues|Lower prices|Longer opening hours|Fewer adverts
Less waiting|Less jargon|Cheaper tickets|Earlier notice of changes|Easier booking
Be on time|Listen to people|Answer the phone|Be more polite|Keep customers informed|Hire more people
Improve the website|Reduce the delays|Fix the bugs|Speed things up|Make it simpler|Add a dark mode
Provide drinking water|Offer evening slots|Open at weekends|Stop changing things
Explain things better
Let us choose a date|Give us more notice|Spend more on equipment|Bring back the old version
It would be nice to have more options|It would help to get a reminder|I wish it were faster
I would like to see more examples|I would have preferred to speak to someone in person
You should follow up afterwards|They need to talk to each other|It needs updating
Maybe send a text beforehand|Perhaps a bit more variety|Could have been quicker|Please sort it out
She snapped at me and walked off|They put the phone down on me|The driver shouted at my son
He rolled his eyes and talked over me|The assistant was short with us and ignored my question
👎|😡|😠|🤬|😤|😞|😢|🙁|😒|🙄|🤮|💩
It could do with a clean|A map would be useful|By getting here sooner|Why does it take so long?
"""
NEUTRAL = """
OK|Average|So-so|It was all right|Neither good nor bad|Some good, some bad|Mixed|As expected
Hard to say|Too early to tell|I haven't used it yet|This was my first time|I don't remember
I am filling this in for my mother|I came on Tuesday|I ordered the blue one|I use it for work
I was sent here by someone else|We spoke by phone|It was a routine visit|I live nearby
How do I change my address?|What time do you open?|Do you have it in other sizes?
"""
# These two lists have no tone but that of the question. A subject takes it, and "nothing" turns it.
SUBJECTS = """
Speed|Performance|Price|The cost|Quality|Design|The layout|The interface|Support|Customer service
Documentation|The manuals|Updates|Installation|Compatibility with other tools|Security|Storage
The learning curve|Flexibility|Consistency|Ease of use|Reliability|Availability|Accessibility
The number of options|So many ways to do the same thing|The range of products|Variety|The size
Delivery|Packaging|The website|The app|Notifications|The search function|Reports and charts
Staff|Management|Communication|The hours|Pay|Training|The culture|Workload|Team meetings
Food|Breakfast|The location|Parking|The rooms|The pool|The music|The seating|The temperature
The lectures|Group work|Homework|The pace|The exams|Appointments|The community|The terminology
Working with large files|Sharing my work with others|Getting started|Setting up a new account
The way it handles dates|How it looks on a phone|Having to plan ahead|That it is all online
It is different from what I used before|It takes time to learn|It changes all the time
"""
NOTHING = """
Nothing|Nothing really|None|Nothing at all|Nothing comes to mind|Not much|I can't think of anything
Nothing so far|There isn't anything|Nothing in particular
"""


def examples(side: float) -> dict[str, float]:
    """Each text's tone, under a question that asks for praise (1), complaints (-1) or neither."""
    lists = {PRAISE: 1, COMPLAINTS: -1, NEUTRAL: 0, SUBJECTS: side, NOTHING: -side}
    return {
        text: lists[each] for each in lists for text in each.strip().replace("\n", "|").split("|")
    }
