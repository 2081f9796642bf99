redoubt_SOURCES += \
	src/survey/apart.c src/survey/apart.h \
	src/survey/finding.c src/survey/finding.h \
	src/survey/fit.c src/survey/fit.h \
	src/survey/observe.c src/survey/observe.h \
	src/survey/running.c src/survey/running.h \
	src/survey/survey.c src/survey/survey.h
