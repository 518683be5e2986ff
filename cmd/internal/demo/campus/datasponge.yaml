format: 1

streams:
  clicks: {retention: 1h}

views:
  logins_by_hour:
    sql: |
      SELECT date_trunc('hour', logged_in_at) AS hour, to_char(date_trunc('hour', logged_in_at), 'HH24:MI') AS clock, count(*) AS logins
      FROM identity.logins
      GROUP BY 1
  grades:
    sql: |
      SELECT round(grade) AS grade, count(*) AS students
      FROM admin.enrolments
      WHERE grade IS NOT NULL
      GROUP BY 1
  average_grade:
    sql: SELECT avg(grade) AS grade FROM admin.enrolments
  popular_pages:
    sql: |
      SELECT data->>'page' AS page, count(*) AS clicks
      FROM events.clicks
      GROUP BY 1
  reach:
    sql: |
      SELECT r.region, r.km_to_campus, count(*) AS students, round(count(*) * 100000.0 / r.inhabitants, 1) AS per_100k
      FROM admin.students s JOIN opendata.regions r ON r.region = s.region
      GROUP BY r.region, r.km_to_campus, r.inhabitants

objects:
  transcripts:
    sql: |
      SELECT s.id, s.name, e.course_code, e.grade
      FROM admin.students s LEFT JOIN admin.enrolments e ON e.student_id = s.id
    key: [id]
    shape:
      fields: [name]
      arrays:
        courses: {key: [course_code], fields: [course_code as code, grade]}
    events:
      topic: transcript-events

routes:
  help_desk:
    url: ${HELP_DESK_URL}
    from: [events.clicks]
    when: ['data.page == "help"']

screens:
  campus:
    title: Fernhollow University
    subtitle: Nobody is in the building, and everybody is in class
    tiles:
      - {title: Studying now, kind: number, view: studying_now, values: [online], width: 3}
      - {title: Enrolments, kind: number, view: faculty_grades, values: [enrolled], width: 3}
      - {title: Average grade, kind: number, view: average_grade, values: [grade], decimals: 2, width: 3}
      - {title: Clicks in the last hour, kind: number, view: popular_pages, values: [clicks], width: 3}
      - {title: Logins through the day, kind: line, view: logins_by_hour, label: clock, values: [logins], order: hour, width: 8, caption: "by the hour, UTC"}
      - {title: Busy courses, kind: bars, view: busy_courses, label: course, values: [minutes], order: minutes.desc, limit: 5, caption: minutes of study}
      - {title: Enrolments by faculty, kind: bars, view: faculty_grades, label: faculty, values: [enrolled], order: enrolled.desc, width: 3}
      - {title: Grades, kind: columns, view: grades, label: grade, values: [students], width: 4}
      - {title: Just now, kind: list, view: latest_activity, label: student, values: [kind, course], order: id.desc, limit: 5, width: 5}

descriptions:
  - {name: admin, owner: student administration}
  - {name: identity, owner: IT services}
  - {name: learning, owner: the learning platform team}
  - {name: admin.students, description: "Everyone who is registered, and the region that they study from"}
  - {name: admin.courses, description: "The courses on offer, with their faculties and credits"}
  - {name: admin.enrolments, description: "Who takes which course, and the grade once the exam is marked"}
  - {name: identity.accounts, description: The account that each student signs in with}
  - {name: identity.logins, description: Sessions of the past day. One with no end is still online.}
  - {name: learning.activity, description: "Time spent on readings, videos, quizzes, forums and assignments"}
  - {name: views.studying_now, description: "How many students are online, by region"}
  - {name: views.busy_courses, description: Minutes of study in each course}
  - {name: views.transcripts, description: One document for each student with all courses and grades}
