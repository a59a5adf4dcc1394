"""General headings, for a topic so broad that its texts never name it: no report of a football
match says "sports". The encoder must find one closer to the texts than their own phrases are.
"""

_BY_FIELD = """
sports, politics, world news, war and conflict, business and finance, the economy, stock markets,
science, technology, technology companies, phones and computers, entertainment, film and television,
music, books, arts and culture, health and medicine, crime and courts, weather, natural disasters,
the environment, energy, education, religion, travel, food and drink, fashion and beauty, animals
and pets, family, friendship, love and relationships, holidays and celebrations, home and garden,
housing, cars and driving, public transport, video games, social media, exercise and fitness, diet
and nutrition, the outdoors, immigration, human rights, ethics, laws and regulations, taxes,
pensions and benefits, insurance, jobs and careers

prices and fees, payments, billing, refunds and returns, discounts and offers, orders, shipping and
delivery, bookings, cancellations, subscriptions, account access, account settings, privacy and
personal data, security and fraud, eligibility, forms and documents, customer support, contact
details, opening hours, locations, product quality, product information, sizes and fit, packaging,
warranty, faults and repairs, lost property, setup and installation, software updates, errors and
crashes, speed and performance, connectivity, integrations, notifications, ease of use, design and
layout, sound and audio, picture and display, battery and charging, documentation, feature requests,
reports and analytics, marketing

staff attitude, staffing levels, waiting times, speed of service, communication, information and
advice, being listened to, care and support, medical treatment, medication, facilities, cleanliness,
noise, parking, accessibility, safety, activities and events, value for money, overall experience,
management and leadership, pay and benefits, workload, work-life balance, career development,
training, teamwork, workplace culture, teaching, course content, exams and assessment

greetings, thanks, short replies, requests for help, nothing to improve, suggestions for improvement
"""
HEADINGS = [
    " ".join(heading.split()) for field in _BY_FIELD.split("\n\n") for heading in field.split(",")
]
