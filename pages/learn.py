from fairviz.ui.views.learn import show

show()
